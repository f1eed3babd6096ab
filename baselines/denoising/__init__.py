"""The denoisers that M6 is compared with."""
