# docker compose up --detach                  serves this machine, at http://127.0.0.1:8770
# docker compose --profile https up --detach  also serves everyone, at https://$HEXENV_DOMAIN
name: hexenv

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - --allow-host
      - ${HEXENV_DOMAIN:-localhost}
      # Not the whole network: connections to a published port can come from its gateway.
      - --trust-proxy
      - &proxy-address ${HEXENV_NETWORK:-172.30.87}.2
    init: true
    ports: ["127.0.0.1:${HEXENV_PORT:-8770}:8770"]
    volumes: ["data:/data"]
    tmpfs: [/tmp]

  proxy:
    <<: *confined
    profiles: [https]
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${HEXENV_DOMAIN:-localhost}", --to, "server:8770"]
    cap_add: [NET_BIND_SERVICE]
    depends_on:
      server: { condition: service_healthy }
    networks:
      default: { ipv4_address: *proxy-address }
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]
    tmpfs: [/config]

networks:
  default:
    ipam:
      config:
        - subnet: ${HEXENV_NETWORK:-172.30.87}.0/24
          # Other containers get these, so none can take the proxy's address.
          ip_range: ${HEXENV_NETWORK:-172.30.87}.128/25

volumes:
  data:
  certificates:
