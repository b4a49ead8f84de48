"""Each environment watches an application in one way, or plants in it."""
