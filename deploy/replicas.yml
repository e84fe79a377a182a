# Two of each stateless service: docker compose -f docker-compose.yml -f deploy/replicas.yml up
x-two: &two
  environment: {MAPROOM_REPLICAS: "2"}

services:
  gateway: *two
  encoder: *two
  threat: *two
  expert: *two
  forecast: *two
  decision: *two

  encoder-2:
    <<: *two
    extends: {file: docker-compose.yml, service: encoder}
    command: [maproom, serve, encoder-2]
    healthcheck: {test: [CMD, maproom, probe, encoder-2]}

  threat-2:
    <<: *two
    extends: {file: docker-compose.yml, service: threat}
    command: [maproom, serve, threat-2]
    healthcheck: {test: [CMD, maproom, probe, threat-2]}

  expert-2:
    <<: *two
    extends: {file: docker-compose.yml, service: expert}
    command: [maproom, serve, expert-2]
    healthcheck: {test: [CMD, maproom, probe, expert-2]}

  forecast-2:
    <<: *two
    extends: {file: docker-compose.yml, service: forecast}
    command: [maproom, serve, forecast-2]
    healthcheck: {test: [CMD, maproom, probe, forecast-2]}
