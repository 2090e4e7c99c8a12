import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.elasticsearch.client.node.NodeClient;
import org.elasticsearch.cluster.metadata.IndexNameExpressionResolver;
import org.elasticsearch.cluster.node.DiscoveryNodes;
import org.elasticsearch.common.settings.ClusterSettings;
import org.elasticsearch.common.settings.IndexScopedSettings;
import org.elasticsearch.common.settings.Settings;
import org.elasticsearch.common.settings.SettingsFilter;
import org.elasticsearch.plugins.ActionPlugin;
import org.elasticsearch.plugins.Plugin;
import org.elasticsearch.rest.BaseRestHandler;
import org.elasticsearch.rest.BytesRestResponse;
import org.elasticsearch.rest.RestController;
import org.elasticsearch.rest.RestHandler;
import org.elasticsearch.rest.RestRequest;
import org.elasticsearch.rest.RestRequest.Method;
import org.elasticsearch.rest.RestStatus;

/**
 * Stands in for the module x-pack-shutdown, which the test distribution lacks and ECK calls in every
 * pass. It serves a cluster of one node, where a restart needs no preparation, and refuses removals.
 */
public class LabShutdown extends Plugin implements ActionPlugin {
  @Override
  public List<RestHandler> getRestHandlers(Settings settings, RestController controller, ClusterSettings cluster,
      IndexScopedSettings index, SettingsFilter filter, IndexNameExpressionResolver names, Supplier<DiscoveryNodes> nodes) {
    return List.of(new Restarts());
  }

  private static class Restarts extends BaseRestHandler {
    private final Set<String> announced = ConcurrentHashMap.newKeySet();

    @Override
    public String getName() {
      return "lab_shutdown";
    }

    @Override
    public List<Route> routes() {
      String one = "/_nodes/{nodeId}/shutdown";
      return List.of(new Route(Method.GET, "/_nodes/shutdown"), new Route(Method.GET, one), new Route(Method.PUT, one), new Route(Method.DELETE, one));
    }

    @Override
    protected RestChannelConsumer prepareRequest(RestRequest request, NodeClient client) throws IOException {
      String node = request.param("nodeId");
      switch (request.method()) {
        case PUT -> {
          try (var body = request.contentParser()) {
            if (!"restart".equalsIgnoreCase(String.valueOf(body.map().get("type")))) {
              throw new IllegalArgumentException("the lab's shutdown API knows only restarts");
            }
          }
          announced.add(node);
        }
        case DELETE -> announced.remove(node);
        default -> {
          return reply(Map.of("nodes", announced.stream().filter(id -> node == null || id.equals(node))
              .map(id -> Map.of("node_id", id, "type", "RESTART", "status", "COMPLETE")).collect(Collectors.toList())));
        }
      }
      return reply(Map.of("acknowledged", true));
    }

    private static RestChannelConsumer reply(Map<String, ?> body) {
      return channel -> channel.sendResponse(new BytesRestResponse(RestStatus.OK, channel.newBuilder().map(body)));
    }
  }
}
