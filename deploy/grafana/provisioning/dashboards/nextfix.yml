apiVersion: 1
providers:
  - name: nextfix
    type: file
    options:
      path: /etc/grafana/dashboards
