"""What every long-running command needs: worker processes, logs, timing and a loaded model."""
