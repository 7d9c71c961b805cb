"""What docker-compose.yml runs, besides the `readerstudy` command. See docs/deployment.md."""
