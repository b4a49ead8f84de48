# Built-in converter names.
