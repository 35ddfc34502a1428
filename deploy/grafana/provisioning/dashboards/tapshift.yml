apiVersion: 1
providers:
  - name: tapshift
    type: file
    folder: Tapshift
    options:
      path: /etc/grafana/dashboards
