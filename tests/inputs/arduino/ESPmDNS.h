struct {
  void begin(const char *) {}
} MDNS;
