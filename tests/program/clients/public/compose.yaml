name: stack
services:
  agent:
    image: python:3.12
    command: sleep infinity
    init: true
    environment: [ROLE=agent]
    volumes: ["data:/shared"]
    depends_on:
      db: {condition: service_healthy}
  db:
    image: postgres:16
    ports: ["5432"]
    volumes: ["data:/data"]
    healthcheck: {test: pg_isready, interval: 2s}
volumes:
  data:
