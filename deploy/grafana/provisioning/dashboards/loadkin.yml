apiVersion: 1
providers:
  - name: loadkin
    type: file
    options:
      path: /var/lib/grafana/dashboards
