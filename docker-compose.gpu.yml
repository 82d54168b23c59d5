# Gives the predictor a GPU. Needs the NVIDIA Container Toolkit.
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  predictor:
    image: nextfix:0.1.0-gpu
    pull_policy: build
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: { EXTRAS: "[gpu]" }
    environment:
      NEXTFIX_DEVICE: gpu # fail rather than fall back to the CPU
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
