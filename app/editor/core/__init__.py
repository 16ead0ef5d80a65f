"""What every part of the editor shares: the session, commands, background work, storage and the run."""
