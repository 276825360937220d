// Wi-Fi that nobody connects to, and a serial port on standard output.
#include <cstdio>

struct WiFiClient {
  bool connected() { return false; }
  void print(const char *) {}
};

struct WiFiServer {
  WiFiServer(int) {}
  void begin() {}
  void setNoDelay(bool) {}
  bool hasClient() { return false; }
  WiFiClient accept() { return {}; }
};

struct {
  void begin(const char *, const char *) {}
  void setSleep(bool) {}
} WiFi;

struct {
  void begin(int) {}
  void print(const char *text) { fputs(text, stdout); }
  void println(const char *text) { puts(text); }
} Serial;
