"""The time of every command and public name, on small and large inputs."""
