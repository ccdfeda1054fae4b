package ffai.core

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonObject

@Serializable
data class Place(val latitude: Double, val longitude: Double, val accuracyMeters: Double)

/** The user backed out, or the system's own permission is missing. */
class Declined(reason: String) : Exception(reason)

/** A file that the user chose. It is read only when its upload begins. */
class Picked(val name: String, val read: suspend () -> ByteArray)

/** What only the operating system can do. */
interface Phone {
    val name: String

    /** A JPEG. */
    suspend fun photograph(): ByteArray

    suspend fun locate(): Place

    suspend fun readClipboard(): String

    suspend fun writeClipboard(text: String)

    suspend fun notify(title: String, body: String)

    fun browse(url: String)

    suspend fun pickFiles(): List<Picked>

    /** Hands it to an app that can show it. */
    suspend fun openFile(name: String, content: ByteArray)

    /** Takes down the notifications and the opened file of a user who has left. */
    fun forget()
}

class Outcome(val output: String, val image: ByteArray? = null)

/** [shown] names the inputs that the user reads before agreeing. A tool that may see something new each time asks each time. */
enum class PhoneTool(val id: String, val capability: String, val mayRemember: Boolean, private val shown: List<String>, val run: suspend Phone.(JsonObject) -> Outcome) {
    Camera("Camera.capture", "camera", false, listOf("purpose"), { Outcome("The user took this photograph.", photograph()) }),
    Location("Location.get", "location", true, listOf("purpose"), { Outcome(json.encodeToString(Place.serializer(), locate())) }),
    ReadClipboard("Clipboard.read", "clipboard.read", false, listOf(), { Outcome(readClipboard().ifEmpty { "The clipboard has no text." }) }),
    WriteClipboard("Clipboard.write", "clipboard.write", true, listOf("text"), { writeClipboard(it.text("text")); Outcome("Copied.") }),
    Notify("Notify.push", "notify", true, listOf("title", "body"), { notify(it.text("title"), it.text("body")); Outcome("Shown.") });

    fun detail(input: JsonObject) = shown.joinToString("\n") { input.text(it) }.trim()
}
