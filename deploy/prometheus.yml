# For a Prometheus on the same machine. Put the token of an observer in maproom-token:
#   maproom users add prometheus --role observer > maproom-token
scrape_configs:
  - job_name: maproom
    scrape_interval: 10s
    scheme: https
    tls_config: {ca_file: ca.crt}
    authorization: {credentials_file: maproom-token}
    static_configs:
      - targets: ["localhost:7459"]
