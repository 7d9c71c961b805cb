"""mammoscreen, the open model by Ian Pan (Apache-2.0), in our own modules."""
