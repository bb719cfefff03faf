"""The ways to find each dense row's nearest centre. All give the same labels, and `choice` picks one."""
