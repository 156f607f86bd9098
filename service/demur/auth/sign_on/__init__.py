"""Single sign-on for the console, by OpenID Connect. Only `provider` needs the `sso` extra."""
