"""The ways to find each row's nearest centre, of which `choice` picks one, and the constraints on them."""
