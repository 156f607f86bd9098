"""The demo's simulated weeks: generated tickets, played through the service and the learner before it starts."""
