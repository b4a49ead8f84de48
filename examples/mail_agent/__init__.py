"""An assistant with a mailbox, a bank account and a memory."""
