// Four seconds of the sketch, with a brown-out at 1 s and a loose wire from 2 s to 2.5 s.
#include "esp32_mpu6050.ino"

int main() {
  Wire.powerOn();
  setup();
  for (; clockMs <= 4000; clockMs++) {
    if (clockMs == 1000 || clockMs == 2400) Wire.powerOn();
    Wire.connected = clockMs < 2000 || clockMs >= 2500;
    loop();
  }
}
