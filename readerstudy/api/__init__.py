"""What every endpoint shares: who calls, the limits, the shapes, the errors, the schema."""
