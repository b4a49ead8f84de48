"""Where a program under test runs: a copy of its workspace, with plants and tripwires, that leaves nothing behind."""
