"""Where each trip will end, and when."""
