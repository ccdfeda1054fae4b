package ffai.core

import ffai.api.tooldispatch.DrawChartRequest
import ffai.api.tooldispatch.PictureService
import java.util.Base64

private const val KEPT = 20

/** Keeps the latest pictures of charts, so that scrolling back to one asks for nothing. */
class Charts(private val server: Server) {
    private val latest = LinkedHashMap<Any, ByteArray>()

    /** A PNG. [content] is whatever the picture depends on. */
    suspend fun draw(request: DrawChartRequest, content: Any): ByteArray {
        val key = request to content
        synchronized(latest) { latest[key] }?.let { return it }
        val picture = Base64.getDecoder().decode(server.call(PictureService.drawChart, request).image)
        synchronized(latest) {
            latest[key] = picture
            if (latest.size > KEPT) latest.remove(latest.keys.first())
        }
        return picture
    }
}
