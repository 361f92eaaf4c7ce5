"""The local web interface. It calls the public commands, and computes nothing itself."""
