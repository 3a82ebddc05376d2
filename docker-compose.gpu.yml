# Gives the workers this machine's GPUs. Each takes one that no other worker has.

services:
  worker:
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
