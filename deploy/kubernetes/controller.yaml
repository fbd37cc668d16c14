apiVersion: v1
kind: Service
metadata:
  name: orderstorm
spec:
  selector: {app.kubernetes.io/name: orderstorm-controller}
  # Agents must still reach a pod that is terminating, while its run drains.
  publishNotReadyAddresses: true
  ports:
    - {name: agents, port: 7400}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: orderstorm-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: orderstorm
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: orderstorm-controller}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      # On SIGTERM a run drains, reconciles and writes its report.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # One container, so that one log follows both steps. The shell passes SIGTERM on to the load.
        - name: run
          image: orderstorm
          command:
            - sh
            - -c
            - |
              trap 'kill $!; wait; exit 143' TERM
              orderstorm load "$@" &
              wait $! && exec orderstorm run "$@"
            - sh
          args:
            - --config=/settings/settings.ini
            - --listen=tcp://0.0.0.0:7400
            - --credentials=/keys
          workingDir: /results
          envFrom:
            - secretRef: {name: orderstorm-database}
          volumeMounts:
            - {name: settings, mountPath: /settings, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
            - {name: results, mountPath: /results}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
      volumes:
        - name: settings
          configMap: {name: orderstorm-settings}
        - name: keys
          secret: {secretName: orderstorm-controller, defaultMode: 0440}
        - name: results
          persistentVolumeClaim: {claimName: orderstorm-results}
