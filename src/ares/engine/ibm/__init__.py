"""Our components, as programs written for IBM ARES make and call them."""
