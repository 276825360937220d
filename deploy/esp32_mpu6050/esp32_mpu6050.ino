// An ESP32 with an MPU6050 on its default I2C pins, for device_configs/mpu6050-serial.toml.
// It prints millis,ax,ay,az,gx,gy,gz in g and deg/s, 50 times a second, over USB. Fill in WIFI_NAME and it
// also serves those lines at tcp://imu.local:3333, to anyone on that network.
//
// This sketch has run against a simulated chip only. It has not been compiled for, or run on, a board.

#include <ESPmDNS.h>
#include <WiFi.h>
#include <Wire.h>

const char WIFI_NAME[] = "";
const char WIFI_PASSWORD[] = "";
const uint16_t PORT = 3333;
const uint32_t PERIOD_MS = 20;
const uint32_t SETTLE_MS = 100;  // after waking, until the gyroscope has started

const uint8_t MPU = 0x68;
const uint8_t FILTER = 0x1A, GYRO_RANGE = 0x1B, ACCEL_RANGE = 0x1C, READINGS = 0x3B, POWER = 0x6B;
const uint8_t RUNNING = 0x01;  // in POWER: awake, on the gyroscope's clock
const float COUNTS_PER_G = 4096.0f, COUNTS_PER_DPS = 32.8f;

WiFiServer server(PORT);
WiFiClient client;
uint32_t lastSample, wokenAt;
bool awake = false, settled = false;

bool setRegister(uint8_t address, uint8_t value) {
  Wire.beginTransmission(MPU);
  Wire.write(address);
  Wire.write(value);
  return Wire.endTransmission() == 0;
}

// The bytes then come from Wire.read().
bool requestRegisters(uint8_t first, uint8_t count) {
  Wire.beginTransmission(MPU);
  Wire.write(first);
  return Wire.endTransmission(false) == 0 && Wire.requestFrom(MPU, count) == count;
}

// A brown-out resets every register. The chip still answers, but it sleeps and its ranges are the narrowest.
bool stillRunning() {
  return requestRegisters(POWER, 1) && Wire.read() == RUNNING;
}

bool wake() {
  return setRegister(POWER, RUNNING)
         && setRegister(FILTER, 0x04)       // 21 Hz, under half the sample rate
         && setRegister(GYRO_RANGE, 0x10)   // 1000 deg/s
         && setRegister(ACCEL_RANGE, 0x10); // 8 g
}

// Acceleration, temperature, rotation.
bool readCounts(int16_t counts[7]) {
  if (!requestRegisters(READINGS, 14)) return false;
  for (int i = 0; i < 7; i++) {
    uint8_t high = Wire.read();
    counts[i] = (int16_t)(high << 8 | Wire.read());
  }
  return true;
}

// False while the chip has nothing true to give. A loose wire or a brown-out costs samples, not a restart.
bool takeSample(int16_t counts[7], uint32_t now) {
  if (!awake) {
    awake = wake();
    wokenAt = now;
    settled = false;
    return false;
  }
  awake = readCounts(counts) && stillRunning();  // asked afterwards, so that it vouches for these counts
  settled = settled || now - wokenAt >= SETTLE_MS;
  return awake && settled;
}

void setup() {
  Serial.begin(115200);
  Wire.begin();
  Wire.setClock(400000);
  if (WIFI_NAME[0]) {
    WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
    WiFi.setSleep(false);
    MDNS.begin("imu");
    server.begin();
    server.setNoDelay(true);
  }
  Serial.println("millis,ax,ay,az,gx,gy,gz");
  lastSample = millis();
}

void loop() {
  uint32_t now = millis();
  if (now - lastSample < PERIOD_MS) return;
  lastSample = now - (now - lastSample) % PERIOD_MS;

  int16_t c[7];
  char line[96];
  if (takeSample(c, now)) {
    snprintf(line, sizeof line, "%lu,%.4f,%.4f,%.4f,%.2f,%.2f,%.2f\n", (unsigned long)lastSample,
             c[0] / COUNTS_PER_G, c[1] / COUNTS_PER_G, c[2] / COUNTS_PER_G,
             c[4] / COUNTS_PER_DPS, c[5] / COUNTS_PER_DPS, c[6] / COUNTS_PER_DPS);
  } else {
    snprintf(line, sizeof line, "%lu,nan,nan,nan,nan,nan,nan\n", (unsigned long)lastSample);
  }
  Serial.print(line);
  if (WIFI_NAME[0] && server.hasClient()) client = server.accept();  // the newest listener wins
  if (client.connected()) client.print(line);
}
