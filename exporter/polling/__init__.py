"""The fleet, the schedule, and one poll."""
