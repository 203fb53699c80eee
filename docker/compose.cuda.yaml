# Gives the gpu pool's worker the host's GPUs: docker compose -f compose.yaml -f compose.cuda.yaml up
services:
  gpu-worker:
    image: sumsift:cuda
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
