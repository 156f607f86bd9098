"""The service's use cases. Everything here runs on one event loop, and knows nothing of HTTP."""
