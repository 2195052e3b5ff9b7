"""What the clouds share: the ledger, keys, user data, the lease, first contact and teardown."""
