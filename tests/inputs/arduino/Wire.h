// Enough of Arduino's I2C to run the sketch, with an MPU6050 at rest on the bus: 1 g on z, 100 deg/s on x.
#include <cstdint>
#include <cstring>

uint32_t clockMs = 0;
uint32_t millis() { return clockMs; }

struct {
  uint8_t registers[128], address;
  bool connected = true, addressed;
  uint32_t wokenAt;

  void powerOn() {
    memset(registers, 0, sizeof registers);
    registers[0x6B] = 0x40;  // asleep
  }
  void put(int at, int counts) {
    registers[at] = counts >> 8;
    registers[at + 1] = counts;
  }

  void begin() {}
  void setClock(int) {}
  void beginTransmission(uint8_t) { addressed = false; }
  void write(uint8_t byte) {
    if (!connected) return;
    if (addressed && address == 0x6B && registers[0x6B] & 0x40) wokenAt = clockMs;
    if (addressed) registers[address++] = byte;
    else address = byte;
    addressed = true;
  }
  int endTransmission(bool = true) { return connected ? 0 : 2; }
  int requestFrom(uint8_t, uint8_t count) {
    if (!(registers[0x6B] & 0x40) && clockMs - wokenAt >= 30) {  // the gyroscope's start-up time
      put(0x3F, 16384 >> (registers[0x1C] >> 3));
      put(0x43, 13120 >> (registers[0x1B] >> 3));
    }
    return connected ? count : 0;
  }
  int read() { return registers[address++]; }
} Wire;
