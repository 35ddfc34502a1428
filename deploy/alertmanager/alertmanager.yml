# Alerts show at http://localhost:9093. They reach people once the receivers below have integrations:
# https://prometheus.io/docs/alerting/latest/configuration/#receiver
route:
  receiver: engineers  # Prometheus's rules, about the service itself.
  group_by: [alertname, instance]
  routes:
    - receiver: control-room  # Incidents on the network.
      matchers: ['alertname =~ "TapshiftIncident|TapshiftTest|TapshiftCriticalIncidentUnattended"']
      group_by: [alertname, incident]
      group_wait: 0s  # Tapshift has already gathered the stops that broke together.
      group_interval: 1m
      repeat_interval: 24h

receivers:
  - name: engineers
  - name: control-room

inhibit_rules:
  # While nothing can be written, every job fails and Kafka falls behind.
  - source_matchers: ['alertname = "TapshiftCannotWrite"']
    target_matchers: ['alertname =~ "TapshiftJob.*|TapshiftKafkaBehind|TapshiftDeliveryStuck"']
    equal: [instance]
