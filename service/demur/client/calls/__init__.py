"""The client's methods, by what they act on. `AsyncClient` joins them."""
