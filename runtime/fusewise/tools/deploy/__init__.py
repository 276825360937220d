"""Installing a device as a service, on this machine or over ssh."""
