"""The inner loops of the assigners in `kentroid.assign`."""
