global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: tapshift  # The TapshiftDown rule looks for this name.
    authorization:
      credentials_file: /run/secrets/tapshift_read_token
    static_configs:
      - targets: ["tapshift:8470"]
