"""Each connector talks to one kind of endpoint."""
