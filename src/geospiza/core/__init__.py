"""What everything else stands on: compilation, random streams, ranking and checks."""
