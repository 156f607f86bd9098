"""Live control in the service: the stored promise, its steps, and its report. The method is in `rejection.live`."""
