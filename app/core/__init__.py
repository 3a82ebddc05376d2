"""What every part uses: settings, errors, logs, and processes and queues of their own."""
