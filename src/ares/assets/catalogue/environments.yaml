# Built-in names under a target's `observe`.
{}
