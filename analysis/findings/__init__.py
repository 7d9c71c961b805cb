"""The parts of a study's results. Each is a pure function of the sealed study."""
