apiVersion: apps/v1
kind: Deployment
metadata:
  name: orderstorm-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: orderstorm-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: orderstorm-agent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: orderstorm-agent}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: orderstorm
          command: [orderstorm-agent]
          args:
            - --controller=tcp://orderstorm:7400
            - --credentials=/keys
            - --threads=2
          # No CPU limit: throttling would make the loops late.
          resources:
            requests: {cpu: "2", memory: 256Mi}
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: keys
          secret: {secretName: orderstorm-agent, defaultMode: 0440}
