"""Getting messages from the outbox to webhooks, Alertmanager, chats and mailboxes."""
