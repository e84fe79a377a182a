"""The audit trail: who called what through the gateway, and with what outcome."""
