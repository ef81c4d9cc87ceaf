# laglens serve, for Prometheus to scrape. Put in the name of your image, and your brokers with their TLS and SASL settings.
apiVersion: v1
kind: Secret
metadata:
  name: laglens
stringData:
  client.properties: |
    bootstrap.servers=kafka:9092
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: laglens
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: laglens}
  template:
    metadata:
      labels: {app.kubernetes.io/name: laglens}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: laglens
          image: laglens:0.3.0
          args: [serve, "--listen=0.0.0.0:9308", --command-config=/etc/laglens/client.properties]
          ports:
            - {name: metrics, containerPort: 9308}
          # /healthz fails while Kafka is down, and that is when the metrics must still be scraped.
          readinessProbe:
            tcpSocket: {port: metrics}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/laglens, readOnly: true}
      volumes:
        - name: settings
          secret: {secretName: laglens}
---
apiVersion: v1
kind: Service
metadata:
  name: laglens
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9308"
spec:
  selector: {app.kubernetes.io/name: laglens}
  ports:
    - {name: metrics, port: 9308, targetPort: metrics}
